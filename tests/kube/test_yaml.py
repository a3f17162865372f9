import pytest
from cases import scalars
from hypothesis import given, settings
from hypothesis import strategies as st

from apportion.kube.documents import read_documents, to_flow, to_yaml
from apportion.kube.findings import Refusal
from apportion.kube.plain import read_plain
from apportion.kube.reader import Reader
from apportion.kube.source import Source


def read(text):
    findings = []
    documents = read_documents(Source("test.yaml", text), findings)
    if findings:
        raise Refusal(*findings)
    return documents


def test_scalars_are_read_as_kubectl_reads_them():
    for case in scalars():
        for role, text in (("value", f"a: {case['scalar']}\n"), ("key", f"a: 1\n{case['scalar']}: v\n")):
            if f"{role}_error" in case:
                with pytest.raises(Refusal):
                    read(text)
                continue
            [document] = read(text)
            found, wanted = document["a"] if role == "value" else list(document)[1], case[role]
            if isinstance(found, float):  # past 64 bits, kubectl prints a float without its exponent
                wanted = float(wanted)
            assert (found, type(found)) == (wanted, type(wanted)), case


WORDS = st.sampled_from(
    [
        *(
            "a",
            "b",
            "c d",
            "y",
            "No",
            "null",
            "~",
            "true",
            "1",
            "-1",
            "0",
            "010",
            "08",
            "1e3",
            "1.5",
            "1.0",
            "0x1F",
        ),
        *(
            "1_0",
            "4 nodes",
            "50%",
            "1Gi",
            "1E",
            "2025-01-01",
            "12:30",
            "a:b",
            "a#b",
            "=",
            "<<",
            "é",
            "-",
            "?",
            "",
        ),
        *(
            '"q"',
            '"a: b"',
            '"a\\": b"',
            "'s'",
            "'it''s'",
            '""',
            "*x",
            "&x a",
            "!!str 1",
            "|",
            "# c",
            "a # c: d",
        ),
        *(
            "[]",
            "{}",
            "[a, 1]",
            "[y]",
            "{a: 1, a: 2}",
            "{a, a: 1}",
            "{a: 1, b: [c]}",
            "{1: a}",
            "[a: b]",
            '{"a":1}',
        ),
        *("[", "]", "{", "}", "a,", "1,2", "a\tb", "1 000", "http://x/y"),
        *(
            "--x",
            "...",
            "../a",
            "$r",
            "(x)",
            ".5",
            ".inf",
            "a :b",
            "[a?]",
            "[a:b]",
            "[a,]",
            "[a] #c",
            "[a]#c",
        ),
    ]
)
LINES = st.one_of(
    st.builds("{}{}: {}".format, st.sampled_from(["", "", "  ", "- ", "  - ", "    "]), WORDS, WORDS),
    st.builds("{}{}".format, st.sampled_from(["", "- ", "  ", "  - ", "- - "]), WORDS),
    st.sampled_from(["---", "a:", "b:", "a: 1", "c: d", ""]),
)


@settings(max_examples=1500)
@given(st.lists(LINES, max_size=4).map("\n".join))
def test_the_fast_reader_equals_the_reference(text):
    fast = read_plain(text)
    if fast is None:
        return
    for keys_as_typed in (False, True):
        findings = []
        assert repr(fast) == repr(Reader(Source("test.yaml", text), findings, keys_as_typed).documents())
        assert not findings


def paths_in(data, path=()):
    yield path
    yield (*path, "absent")
    if isinstance(data, dict | list):
        for step in data if isinstance(data, dict) else range(len(data)):
            yield from paths_in(data[step], (*path, step))


def assert_located_as_by_a_full_parse(text):
    by_line, in_full = Source("test.yaml", text), Source("test.yaml", text)
    in_full._line_index = None
    for index, document in enumerate(read_plain(text)):
        for path in paths_in(document):
            assert by_line.locate(index, path) == in_full.locate(index, path), path


def test_a_field_of_plain_text_is_located_as_by_a_full_parse(project):
    assert_located_as_by_a_full_parse(
        '# c\n---\n"a":\n- b: [1, {c: d}]  # e\n  f:\n- - g\n  - ""\n- \n---\n---\n- h\n'
    )
    for file in [*project.glob("environments/**/*.yaml"), *project.glob("out/prod/**/*.yaml")]:
        if read_plain(text := file.read_text()):
            assert_located_as_by_a_full_parse(text)


def test_documents_with_the_same_line_share_no_value():
    first, second = read_plain("a: {b: [1]}\n---\na: {b: [1]}\n")
    first["a"]["b"].append(2)
    assert second == {"a": {"b": [1]}}


@pytest.mark.parametrize(
    "text", ["a: " + "[" * 5000, "a: " + "[{" * 5000, "a:\n" + " [\n" * 5000, "- " * 5000 + "a"]
)
def test_deep_nesting_is_named_as_such(text):
    with pytest.raises(Refusal) as refusal:
        read(text)
    assert [finding.rule for finding in refusal.value.findings] == ["limit-exceeded"]


def test_a_plain_document_is_never_too_deep():
    lines = [f"{' ' * column}- a:" for column in range(0, 60, 2)] + [
        f"{' ' * 60}- - - a: {'[' * 60}{']' * 60}"
    ]
    assert read_plain("\n".join(lines)) == Reader(Source("t", "\n".join(lines)), [], False).documents()
    assert read_plain(f"a: {'[' * 300}{']' * 300}") is None


def test_rendered_files_take_the_fast_reader(project):
    files = list(project.glob("out/*/manifests/clusterqueue-*.yaml"))
    assert files
    assert all(read_plain(file.read_text()) for file in files)


TEXT = st.one_of(WORDS, st.text(max_size=12), st.text("ab \n#:", max_size=8))
DATA = st.recursive(
    st.one_of(
        TEXT, st.booleans(), st.none(), st.integers(-(2**63), 2**63 - 1), st.sampled_from([0.5, 1e-7, 1e21])
    ),
    lambda inner: st.one_of(st.lists(inner, max_size=3), st.dictionaries(TEXT, inner, max_size=3)),
    max_leaves=8,
)


@settings(max_examples=400)
@given(DATA)
def test_what_is_written_reads_back(data):
    assert repr(read(to_yaml({"a": data}))) == repr([{"a": data}])
    assert repr(read(f"a: {to_flow(data)}")) == repr([{"a": data}])


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("a: &x {b: 1, c: 1}\nd: {<<: *x, b: 2}", {"b": 2, "c": 1}),
        ("a: &x {b: 1}\nd: {b: 2, <<: *x}", {"b": 1}),
        ("a: &x {b: 1}\nc: &y {b: 2, e: 3}\nd: {<<: [*x, *y]}", {"b": 1, "e": 3}),
    ],
)
def test_merge_keys(text, data):
    assert read(text)[0]["d"] == data


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("b: []\na: c?d", "c?d"),
        ('a: ["c?d"]', ["c?d"]),
        (r'a: "c\\/d"', r"c\/d"),
        (r"a: 'c\/d'", r"c\/d"),
        (r'{"a": "c\/d"}', "c/d"),
        ("a: [.5_5, ._5]", [0.55, "._5"]),
    ],
)
def test_what_kubectl_reads_beside_what_it_refuses(text, value):
    assert read(text)[0]["a"] == value


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("content", "rule", "line"),
    [
        ("a: 1\nb: 2\na: 3\n", "repeated-key", 3),
        ('{"kind": "A",\n "kind": "B"}', "repeated-key", 2),
        ("a:\n\tb: 1\n", "syntax", 2),
        ("a: 1\nb: *missing\n", "syntax", 2),
        ("a: &x [*x]\n", "syntax", 1),
        ("a: 1\nb: \x07\n", "syntax", 2),
        ("a: {{ .Values.a }}\n", "syntax", 1),
        ("a: b?c\nd: [curl, http://x/?y=1]\n", "syntax", 2),
        ("a: {b: [], c?: d}\n", "syntax", 1),
        ('é: ü\nb: "c\\/d"\n', "syntax", 2),
        (b"a: 1\nb: caf\xe9\n", "unreadable-file", 2),
        ("a: " + "[" * 100_000, "limit-exceeded", 1),
        ('{"a": ' + "[" * 300 + "]" * 300 + "}", "limit-exceeded", 1),
        (BOMB, "limit-exceeded", 7),
        ("just words\n", "not-an-object", 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_a_finding_and_the_run_goes_on(repo, content, rule, line):
    repo.write("bad.yaml", content)
    repo.write("other.yaml", {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "UPPER"}})
    result = repo.report("validate", "bad.yaml", "other.yaml")
    assert result.code == 1
    assert (rule, "bad.yaml", line) in [
        (found["rule"], found["file"], found["line"]) for found in result.findings
    ]
    assert result.findings[-1]["file"] == "other.yaml"


def test_a_file_past_the_size_limit_is_refused(repo):
    with repo.write("big.yaml", "").open("wb") as file:
        file.truncate(2**27 + 1)
    assert repo.report("validate", "big.yaml").rules() == ["limit-exceeded"]
