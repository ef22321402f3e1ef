from attrs import evolve

from bench.edits import Edit, draw

EDIT = Edit("a", "0", "arith.add_to_sub", "killed", "src/lib.rs", "a + b\n", (1, 3), (1, 4), "-")
MANY = [evolve(EDIT, id=str(number)) for number in range(200)]


def test_columns_count_utf16_units_and_only_line_feeds_end_lines():
    source = '// \f\u2028\r\nlet s = ("🦀", a + b);\r\n'
    edit = evolve(EDIT, source=source, start=(2, 18), end=(2, 19))
    assert edit.mutated == source.replace("+", "-")


def test_an_edit_may_span_lines():
    edit = evolve(EDIT, source="{\n  a;\n  b\n}", start=(2, 3), end=(3, 4), replacement="0")
    assert edit.mutated == "{\n  0\n}"


def test_the_seed_alone_decides_the_sample():
    sample = draw(MANY, 10, 1, every_family=False)
    assert len(set(sample)) == 10
    assert sample == draw(MANY[::-1], 10, 1, every_family=False)
    assert sample != draw(MANY, 10, 2, every_family=False)


def test_a_rare_family_is_drawn_on_request():
    rare = evolve(EDIT, id="rare", mutator="shift.shl_to_shr")
    sample = draw([*MANY, rare], 3, 0, every_family=True)
    assert rare in sample
    assert len(set(sample)) == 3
