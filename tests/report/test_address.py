"""What a reader sees is in the address, so that reloading, Back and a link bring it again."""

import pytest

VIEW = """() => ({
  boxes: all("#limits :is(input, select), #search, #kind, #pair-choice select").map(box => box.value),
  words: byId("listed").textContent, gene: state.gene, listed: state.listed,
})"""

CHOICES = {
    "names": lambda reader: reader.fill("#search", "Sym9, =1+1\n1-Mar & #7"),
    "set": lambda reader: reader.click("#set-table tbody tr"),
    "box": lambda reader: reader.drag("volcano", (0.5, 3), (4, 9)),
    "pattern": lambda reader: (reader.chart("heat-map", "0"), reader.click("#patterns button")),
    "status": lambda reader: reader.click("#status-table tr:last-child td.n a"),
    "shared": lambda reader: (reader.chart("changes", "0"), reader.click("#sharing button")),
}


@pytest.mark.parametrize("choose", CHOICES.values(), ids=CHOICES)
def test_back_and_forward_bring_each_kind_of_list(reader, choose):
    before = reader.evaluate(VIEW)
    choose(reader)
    after = reader.evaluate(VIEW)
    assert after["listed"] and after["listed"] != before["listed"]
    reader.step(-1)
    assert reader.evaluate(VIEW) == before
    reader.step(1)
    assert reader.evaluate(VIEW) == after


def test_a_link_and_reloading_bring_the_contrast_limits_list_and_gene(reader, read):
    reader.select_option("#contrast", index=2)
    reader.fill("#padj", "0.0125")
    reader.fill("#lfc", "0.585")
    reader.select_option("#direction", label="down")
    reader.select_option("#pair-choice select >> nth=1", index=2)
    reader.fill("#search", "Sym1")
    reader.check("#only-hits")
    reader.click("#gene-table tbody tr:nth-child(3)")
    reader.click("nav >> text=Gene sets")
    reader.click("text=Copy link")
    seen, colleague = reader.evaluate(VIEW), read(reader.clipboard())
    assert colleague.evaluate(VIEW) == seen and "contrast=30_vs_0&padj=0.0125&lfc=0.585" in colleague.url
    assert 0 <= colleague.locator("#sets").bounding_box()["y"] < 450
    colleague.refresh()
    assert colleague.evaluate(VIEW) == seen


def test_typing_a_limit_is_one_step_of_back(reader):
    before = reader.evaluate(VIEW)
    reader.locator("#fold").select_text()
    reader.keyboard.type("2.25")
    assert "fold=2.25" in reader.evaluate("location.hash")
    reader.step(-1)
    assert reader.evaluate(VIEW) == before


def test_a_link_that_does_not_fit_the_report_says_so(reader):
    reader.open("contrast=KO_vs_WT&gene=NOPE&padj=0.0123&box=__proto__&direction=left")
    assert all(
        word in reader.words("#address-note") for word in ("KO_vs_WT", "NOPE", "0.0123", "box", "left")
    )
    assert reader.listed()
