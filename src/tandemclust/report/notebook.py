"""A summary as a notebook shows it: the verdict and two tables, with no script."""

from collections.abc import Sequence

from markupsafe import Markup

from tandemclust.report.group_tables import profile_table, sizes_table
from tandemclust.report.portraits import Portrait, Purpose
from tandemclust.report.tables import table_html
from tandemclust.report.wording import listed

_MOST_LINES = 15
_VIEW = Markup(
    '<div class="tandemclust"><style>.tandemclust .words {{ text-align: left }}</style>'
    "<h4>{headline}</h4><p>{verdict}</p>{sizes}{profile}<p>{rest}</p></div>"
)


def summary_html(headline: str, verdict: Sequence[str], portrait: Portrait) -> str:
    profile, left_out = profile_table(portrait, portrait.ranked(Purpose.DESCRIBING), _MOST_LINES)
    view = _VIEW.format(
        headline=headline,
        verdict=" ".join(verdict),
        sizes=table_html(sizes_table(portrait)),
        profile=table_html(profile),
        rest=f"The data frame .profiles has {listed(left_out)}." if left_out else "",
    )
    return str(view)
