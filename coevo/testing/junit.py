"""The results as JUnit XML, which CI services display."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from coevo.testing.records import SkillTest, SkillTestResults
from coevo.testing.summary_text import failure

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def as_xml(results: SkillTestResults) -> str:
    root = Element("testsuites", name="coevo test")
    for skill in results.skills:
        suite = SubElement(root, "testsuite", name=skill.path)
        for part in skill.parts:
            for test in part.tests:
                case = SubElement(suite, "testcase", classname=f"{skill.name}.{part.kind}", name=test.name)
                if test.status != "passed":
                    text = failure(test) if test.status == "failed" else test.detail
                    SubElement(case, _tag(test), message=text.partition("\n")[0]).text = text
        if skill.notes:
            SubElement(suite, "system-out").text = "\n".join(skill.notes)
    for element in (root, *root):
        element.attrib |= {name: str(len(element.findall(f".//{tag}"))) for name, tag in _COUNTS.items()}
    ElementTree.indent(root)
    written = ElementTree.tostring(root, encoding="unicode")  # which passes on what no parser may accept
    return f'<?xml version="1.0" encoding="utf-8"?>\n{_NOT_IN_XML.sub("?", written)}\n'


def _tag(test: SkillTest) -> str:
    if test.fails:
        return "failure"
    return "error" if test.cause in ("bad input", "unavailable", "cap") else "skipped"
