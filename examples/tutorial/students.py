"""Made-up students ask their questions, and complain of an answer from last year's rules."""

import sys
from collections import Counter

from secondtake import Client

QUESTIONS = [
    "How many credits do I need to graduate?",
    "How many books may I borrow?",
    "To graduate, how many credits do I need?",
    "How many books may I borrow?",
    "How much is a parking permit?",
]

first, answers = int(sys.argv[1]), Counter()
with Client("127.0.0.1:50051") as client:
    for number in range(first, first + 50):
        answer = client.answer("campus", QUESTIONS[number % len(QUESTIONS)], user_id=f"student-{number}")
        answers[answer.text] += 1
        if "140" in answer.text:
            client.submit_feedback(answer.request_id, "down", comment="Those are last year's rules.")
for text, count in answers.most_common():
    print(f"{count} × {text}")
