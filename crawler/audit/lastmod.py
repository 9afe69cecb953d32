"""lastmod is true or absent. It is set once from the best witness, and then moves only with the main content."""

from array import array

from crawler.audit.evidence import AuditContext
from crawler.store.arrays import unpacked
from crawler.store.published import PublishManifest
from crawler.web import dates

_SMALL_SITE = 20  # up to here, pages may well have been written in one sitting
_CHURN_PAGES = 100


class Dating:
    def __init__(self, evidence: AuditContext, manifest: PublishManifest) -> None:
        verdicts, size = evidence.verdicts, evidence.verdicts.size
        self._evidence, self._now = evidence, evidence.crawl.ended
        verdicts.lastmod = lastmod = unpacked("I", manifest.lastmod, size)
        self.content = content = unpacked("Q", manifest.content, size)
        self.changed, self.untrue = array("I"), array("I")
        comparable = manifest.content_key == evidence.crawl.recipe.content_key
        claimed_before = unpacked("I", manifest.claimed, size)
        checked = array("I", (n for n, reason in enumerate(verdicts.reason) if not (reason or evidence.missed[n])))
        stamps = (evidence.stamp[number] for number in checked)
        self._deploy = dates.shared_stamp(stamps, len(checked) / 2) if len(checked) > _SMALL_SITE else range(0)

        self.compared = 0
        for number in checked:
            before, now = content[number], evidence.content[number]
            content[number] = now or before
            if not before:
                lastmod[number] = lastmod[number] or self._first(number)
            elif now and comparable:
                self.compared += 1
                if now != before:
                    self.changed.append(number)
                    continue
                lastmod[number] = lastmod[number] or self._declared(number)
                moved = evidence.claimed[number] > max(claimed_before[number], lastmod[number])
                if moved and claimed_before[number] and evidence.believed[number] != 2:
                    self.untrue.append(number)
        if not comparable:  # the pages that stay by grace could not be fingerprinted anew
            for number, since in enumerate(evidence.missed):
                content[number] = content[number] if not (since or verdicts.reason[number]) else 0

        self.churn = self.compared > _CHURN_PAGES and len(self.changed) * 2 > self.compared
        moved_on = array("I")
        for number in self.changed:
            declared, before = self._declared(number), lastmod[number]
            lastmod[number] = declared if self.churn or declared > before else max(self._now, before + 1)
            if not self.churn or lastmod[number] > before:
                moved_on.append(number)
        self.announced = moved_on  # the changes that we are sure of

    def _declared(self, number: int) -> int:
        declared = self._evidence.declared[number]
        return 0 if declared and dates.is_future(declared, self._now) else declared

    def _first(self, number: int) -> int:
        evidence = self._evidence
        claimed = evidence.claimed[number] if evidence.believed[number] else 0
        stamp = evidence.stamp[number]
        if stamp in self._deploy or stamp > self._now:
            stamp = 0
        return self._declared(number) or (claimed if claimed <= self._now else 0) or stamp
