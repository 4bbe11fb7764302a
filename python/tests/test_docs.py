"""Docstrings, stubs and examples say what the package does."""

import ast
import doctest
import inspect
from pathlib import Path

import pytest

import belated

ROOT = Path(__file__).parents[2]
PUBLIC = {name: getattr(it, name) for it in (belated, belated.theory) for name in it.__all__}
del PUBLIC["__version__"]


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring(name):
    text = inspect.getdoc(PUBLIC[name])
    assert text
    examples = doctest.DocTestParser().get_doctest(text, {"belated": belated}, name, None, None)
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_the_stub_declares_the_native_module():
    def public(names):
        return {name for name in names if not name.startswith("_")}

    def declared(node):
        return {it.name: it for it in node.body if hasattr(it, "name")}

    stub = declared(ast.parse(Path(belated.__file__).with_name("_native.pyi").read_text()))
    assert public(stub) == public(vars(belated._native))
    for name in public(stub):
        if isinstance(stub[name], ast.ClassDef):
            assert public(declared(stub[name])) == public(vars(getattr(belated._native, name)))


@pytest.mark.parametrize("name", ["cross_validation", "custom_hint", "delayed_descent"])
def test_example(python, name):
    assert python(ROOT / "examples" / f"{name}.py")


def test_the_readme_example_through_the_module_and_the_command(tmp_path, monkeypatch, python):
    monkeypatch.chdir(ROOT)
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    code = text.split("## Python")[1].split("```python")[1].split("```")[0]
    exec(code, names := {})
    python("-m", "belated", "combine", "examples/seattle.csv", "-o", tmp_path / "out.csv")
    written = names["pd"].read_csv(tmp_path / "out.csv", float_precision="round_trip")
    assert names["combined"].filter(like="Ensemble").equals(written.filter(like="Ensemble"))
