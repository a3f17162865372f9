import pytest
import yaml
from importer.objects import meaning, read


@pytest.fixture
def adopt(repo):
    """Import objects as `prod`. Returns the Result and the spec."""

    def run(objects, *options):
        repo.write("old/all.yaml", objects)
        result = repo.report("import", "prod", "old", *options)
        file = repo.root / "environments/prod.yaml"
        return result, yaml.safe_load(file.read_bytes()) if file.exists() else None

    return run


@pytest.fixture
def round_trip(repo, adopt):
    """Import objects and see that the same come out. Returns the spec."""

    def run(objects):
        result, spec = adopt(objects)
        assert result.code == 0, result
        assert repo.run("render").code == 0
        kept = [found for found in objects if found["kind"] != "Node"]
        assert meaning(read(repo.root / "out/prod/manifests")) == meaning(kept)
        return spec

    return run
