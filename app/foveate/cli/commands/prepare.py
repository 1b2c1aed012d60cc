from foveate.cli.terminal import progress_bar


def prepare() -> None:
    """Compile the inner loops now, so that the first job is as quick as the later ones."""
    import logging

    from foveate.study.warm_up import warm_up

    logging.getLogger("foveate").setLevel(logging.WARNING)  # These jobs' decisions concern nobody.
    with progress_bar() as progress:
        print("Compiled." if warm_up(progress) else "Already compiled.")
