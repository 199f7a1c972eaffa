"""A small course with everything optional in it, and none of the real course's habits."""

import pytest
from support import write_files

from grader.course import load_course
from grader.release.folder import student_files

SEED = "a-seed-that-nobody-may-see"
COURSE = {
    "course.toml": f"""
        format = 1
        name = "Shop 商店"
        seed = "{SEED}"
        timezone = "Asia/Shanghai"
        [submit]
        route = "git"
        [sets.till]
        title = "The till"
        modules = ["basket.py", "prices.py"]
        given = ["money.py", "data"]
        due = 2027-03-01T17:00:00
        [sets.till.exercises.with_tax]
        points = 1
        forbid = ["sum"]
        hints = ["The tax comes on top."]
        [sets.till.exercises.cheapest]
        points = 2
        [sets.till.exercises.Basket]
        points = 3
        [sets.till.written.rounding]
        rubric = [{{ points = 4, text = "Says that halves go to the even neighbour." }}]
        [sets.later]
        modules = ["stock.py"]
        [sets.later.exercises.reorder]
        points = 1
    """,
    "solutions/prices.py": '''
        """Prices are in cents."""

        ### BEGIN SOLUTION
        def _by_price(item):
            return item[1], item[0].casefold()
        ### END SOLUTION


        def with_tax(net, rate):
            """The price with tax."""
            ### BEGIN SOLUTION
            return net + net * rate
            ### END SOLUTION


        def cheapest(prices):
            """The name of the cheapest item."""
            ### BEGIN SOLUTION
            ranked = sorted(pairs(prices), key=_by_price)  # Ties go by name.
            best = ranked[0][0] if ranked else None
            return best
            ### END SOLUTION


        def pairs(prices):
            return list(prices.items())


        if __name__ == "__main__":
            raise SystemExit(with_tax(1, 2))
    ''',
    "solutions/basket.py": """
        import prices
        from prices import with_tax as taxed


        class Basket:
            def __init__(self, items):
                self.items = items

            def total(self, rate):
                ### BEGIN SOLUTION
                return sum(taxed(net, rate) for net in self.items.values())
                ### END SOLUTION

            def bargain(self):
                ### BEGIN SOLUTION
                return prices.cheapest(self.items)
                ### END SOLUTION
    """,
    "solutions/stock.py": """
        def reorder(wanted, held):
            ### BEGIN SOLUTION
            return max(wanted - held, 0)
            ### END SOLUTION
    """,
    "solutions/till_written.md": """
        # Written answers

        ## rounding

        Why do banks round as they do?

        ### BEGIN SOLUTION
        Always rounding a half upwards would add a small bias to every long column of sums.
        Going to the even neighbour errs up and down equally often.
        ### END SOLUTION
    """,
    "exercises/money.py": "def euros(cents):\n    return cents / 100\n",
    "exercises/data/prices.csv": b"tea,250\r\n",
    "exercises/unlisted.txt": "Not in `given`.",
    "exercises/lessons/till.md": """
        # The till

        ![A till](<img/a till.png>) and ![a logo][logo]

        ## rounding

        Cents are whole.

        ```
        ## no heading ![no picture](nowhere.png)
        ```

        [logo]: ../logo.png
    """,
    "exercises/lessons/img/a till.png": b"\x89PNG till",
    "exercises/lessons/img/unused.png": b"\x89PNG unused",
    "exercises/logo.png": b"\x89PNG logo",
    "exercises/lessons/later.md": "# Next week",
    "exercises/lessons/words.md": "# Words",
    "exercises/checks/test_till.py": """
        from grader.checks import exercise, expect

        @exercise("with_tax")
        def test_tax(student):
            expect(student.with_tax(100, 0.5), 150)

        @exercise("cheapest")
        def test_cheapest(student):
            expect(student.cheapest({"a": 2, "b": 1}), "b")

        @exercise("Basket")
        def test_basket(student):
            expect(student.Basket({"a": 2, "b": 4}).total(0.5), 9)
            expect(student.Basket({"a": 2, "b": 4}).bargain(), "a")
    """,
    "grader/suites/till/test_till.py": """
        from grader.checks import exercise, expect

        @exercise("with_tax")
        def test_any_rate(agree):
            agree([(250, 0.25), (0, 0.5)])

        @exercise("cheapest")
        def test_ties(agree):
            agree([{"b": 1, "A": 1}, {}])

        @exercise("Basket")
        def test_full_basket(student):
            basket = student.Basket({"tea": 250, "jam": 150})
            expect((basket.total(0.25), basket.bargain()), (500, "jam"))
    """,
}
MISTAKES = '''
    def with_tax__only_the_tax(net, rate):
        """That is the tax alone."""
        return round(net * rate, 2) if net > 0 else max(net, 0)
'''


@pytest.fixture
def root(tmp_path):
    return write_files(tmp_path / "course", COURSE)


@pytest.fixture
def with_mistakes(root):
    write_files(root, {"grader/suites/till/mistakes.py": MISTAKES})


@pytest.fixture
def edit(root):
    """Replace text in a file of the course; with no `old`, append."""

    def change(path, old, new, folder=root):
        text = (folder / path).read_text(encoding="utf-8")
        assert not old or old in text
        text = text.replace(old, new, 1) if old else text + new
        (folder / path).write_text(text, encoding="utf-8")

    return change


@pytest.fixture
def build(root):
    def files(name="till", folder=root):
        course = load_course(folder)
        return student_files(course, course.sets[name])

    return files


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    course = load_course(write_files(tmp_path_factory.mktemp("course"), COURSE))
    return student_files(course, course.sets["till"])
