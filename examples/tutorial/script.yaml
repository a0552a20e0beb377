# What the simulator says in the place of a model. The judge gives everything 5.
rules:
  - {purpose: classify, contains: last year, reply: search_missed}
  - {purpose: write, contains: [only questions about graduation, borrow], reply: NO_ANSWER}
  - {purpose: write, contains: borrow, reply: "You may borrow 10 books [1]."}
  - {purpose: write, contains: 130 credits, reply: "You need 130 credits [1]."}
  - {purpose: write, contains: 140 credits, reply: "You need 140 credits [1]."}
