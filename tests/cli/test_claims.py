"""`tune` and `reconstruct` keep to the rule for what may be replaced."""

from pathlib import Path

from svct_tools.jobs import tune
from svct_tools.methods.search import Trial


def test_an_export_over_an_ancestor_is_refused_before_the_work(svct, images, tmp_path, work):
    truth = svct("export", images, "-o", tmp_path / "im.npy").path
    measured = svct("project", truth, "--views", 3).path
    refused = svct("reconstruct", measured, "--method", "fbp", "-o", truth, "--force", fails=True)
    assert "input was made from" in refused.stderr and list(work.iterdir()) == [measured]


def test_a_file_made_during_tuning_is_kept(svct, sinograms, tmp_path, monkeypatch):
    path = tmp_path / "weight.json"

    def search(*_):
        path.write_text("mine")
        return {1.0: Trial(1.0)}

    monkeypatch.setattr(tune, "search", search)
    command = ("tune", sinograms, "--method", "dps")
    said = svct(*command, "-o", path, fails=True).stderr
    kept = Path(said.rpartition("kept in ")[2].strip()[:-1])
    assert path.read_text() == "mine"
    assert "--seed was 0" in svct(*command, "--seed", 1, "-o", kept, fails=True).stderr
