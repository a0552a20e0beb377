"""Runs in Presidio's own environment: a JSON list of texts in, and their spans and times out."""

import json
import sys
import time

import tldextract
from presidio_analyzer import AnalyzerEngine, predefined_recognizers

# Its bundled list of domain endings, in place of a download.
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)

NAMES = {"PERSON"}
IDS = {"PHONE_NUMBER", "EMAIL_ADDRESS", "CREDIT_CARD", "US_SSN", "IBAN_CODE", "US_PASSPORT", "US_BANK_NUMBER"}
IDS |= {"KR_RRN", "KR_FRN", "KR_PASSPORT"}
# Its recognisers give 0.4 to a bare phone number, and less to patterns that they call weak.
THRESHOLD = 0.4


def engine() -> AnalyzerEngine:
    """As it comes, with its Korean recognisers and Korean phone numbers turned on."""
    analyzer = AnalyzerEngine()
    for name in ("KrRrnRecognizer", "KrFrnRecognizer", "KrPassportRecognizer"):
        analyzer.registry.add_recognizer(getattr(predefined_recognizers, name)(supported_language="en"))
    analyzer.registry.add_recognizer(predefined_recognizers.PhoneRecognizer(supported_regions=["KR"], name="KrPhone"))
    return analyzer


def main() -> None:
    analyzer, results = engine(), []
    analyzer.analyze("Warm up, Dana.", "en")
    for text in json.load(sys.stdin):
        started = time.perf_counter()
        found = analyzer.analyze(text, "en", entities=[*NAMES, *IDS], score_threshold=THRESHOLD)
        spans = [[one.start, one.end, "name" if one.entity_type in NAMES else "id"] for one in found]
        results.append({"spans": spans, "seconds": time.perf_counter() - started})
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
