import pytest


@pytest.fixture
def validate(repo):
    """Validate some objects, with a context if one is given."""

    def run(objects, **context):
        repo.write("cluster.yaml", objects)
        options = ["--context", repo.write("given.yaml", {"version": 1, **context})] if context else []
        return repo.report("validate", "cluster.yaml", "--ignore-missing-schemas", *options)

    return run


@pytest.fixture
def judge(validate):
    """Hold the errors and warnings against lines of `severity rule object: words of the message`."""

    def run(objects, *expected, **context):
        result = validate(objects, **context)
        with_notes = any(line.startswith("note") for line in expected)
        found = [finding for finding in result.findings if with_notes or finding["severity"] != "note"]
        lines = [f"{f['severity']} {f['rule']} {f['object']}: {f['message']}" for f in found]
        assert len(lines) == len(expected), lines
        for finding, line, wanted in zip(found, lines, expected, strict=True):
            head, _, words = wanted.partition(": ")
            assert line.startswith(f"{head}: ") and words in finding["message"], lines
            assert finding["file"] and finding["line"] and (finding["hint"] or finding["severity"] == "note")
        assert result.code == any(line.startswith("error") for line in expected)
        return found

    return run
