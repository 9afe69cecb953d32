"""Made-up titles, texts and dates for the engines' sites. They are the same on every run."""

from datetime import UTC, datetime, timedelta

from faker import Faker


class Prose:
    def __init__(self, locale: str) -> None:
        self.fake = Faker(locale)
        self.fake.seed_instance(1)
        self.random = self.fake.random
        self._titles: set[str] = set()

    def title(self, words: int = 5) -> str:
        """No two are alike."""
        while (title := self.fake.sentence(words).rstrip(".。")).lower() in self._titles:
            pass
        self._titles.add(title.lower())
        return title

    def line(self) -> str:
        return self.fake.sentence(9)

    def paragraphs(self, most: int = 5) -> list[str]:
        """One text in six is a single sentence."""
        if self.random.random() < 1 / 6:
            return [self.line()]
        count = self.random.randint(1, most)
        return [" ".join(self.fake.sentence(12) for _ in range(self.random.randint(2, 6))) for _ in range(count)]

    def text(self, most: int = 5) -> str:
        return "\n\n".join(self.paragraphs(most))

    def times(self, count: int) -> list[datetime]:
        """In order, over the year and a half that ended a week ago."""
        last = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=7)
        return sorted(last - timedelta(seconds=self.random.randrange(540 * 86400)) for _ in range(count))
