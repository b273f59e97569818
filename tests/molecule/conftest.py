from lab.conftest import lab  # noqa: F401 - a fixture

# Molecule runs these, with a pytest of its own.
collect_ignore_glob = ["*/test_verify.py"]
