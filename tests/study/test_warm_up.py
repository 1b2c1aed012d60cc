from foveate.study import warm_up


def test_the_tiny_jobs_run_once(foveate, tmp_path, monkeypatch):
    stamp = tmp_path / warm_up._stamp().name
    monkeypatch.setattr(warm_up, "_stamp", lambda: stamp)
    assert foveate("prepare").out == "Compiled.\n"
    assert foveate("prepare").out == "Already compiled.\n"
