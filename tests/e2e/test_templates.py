"""A user's templates."""


def test_a_template_may_hold_a_truth_value(shapesat, tmp_path):
    (tmp_path / "a.rules").write_text("template outside(n) = True if n < t else n > k")
    options = ("--no-default-rules", "--rules", "a.rules")
    done = shapesat("simplify", *options, "-e", "n < 3 or n + 1 > 9 or n > 20 or n < -5")
    assert done.stdout == "True if n <= 2 else n >= 9\n"
