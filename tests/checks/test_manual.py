import re

from apportion.checks import rules
from apportion.kube.findings import Rule


def test_the_manual_lists_each_rule_with_its_severity(project):
    rows = re.findall(
        r"^\| (`.*`) \| (error|warning|note) \|", (project / "docs/checks.md").read_text(), re.M
    )
    listed = {name: severity for names, severity in rows for name in re.findall(r"`(.*?)`", names)}
    assert listed == {rule.name: rule.severity for rule in vars(rules).values() if isinstance(rule, Rule)}
