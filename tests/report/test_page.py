import pandas as pd
import plotly.graph_objects as go
import pytest
from plotly.offline import get_plotlyjs

from tandemclust.report import Code, Details, Section, render_page


def test_a_page_embeds_plotly_once_and_escapes_its_text():
    figure = go.Figure(go.Scatter(x=[1], y=[2], name="</script><i>"))
    table = pd.DataFrame({"<i>": ["<i>", None], "ari": [0.12345, float("nan")], "n": [1000, 2]})
    blocks = ["<i>", ["<i>"], figure, table, Details("<i>", [figure, Code("<i>{{ 6 * 7 }}")])]
    before, after = render_page("<i>", [Section("<i>", blocks)], "<i>").split(get_plotlyjs())
    assert "<i>" not in before + after
    assert before.count("<figure>") == before.count("</script>") == 2
    assert all(text in before for text in ("{{ 6 * 7 }}", ">0.123<", ">1000<", ">\N{EN DASH}<"))


def test_an_unknown_block_is_refused():
    with pytest.raises(TypeError, match="cannot show a dict"):
        render_page("Title", [Section("Heading", [{}])])
