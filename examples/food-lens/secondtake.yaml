tasks:
  food-lens:
    steps:
      - name: foods
        system: You recognise food in photos. List only what you can see. With no food in view, the list is empty.
        prompt: List each food in this photo, with its estimated weight and energy.
        schema:
          type: object
          required: [foods]
          properties:
            foods:
              type: array
              items:
                type: object
                required: [name, grams, kcal]
                properties:
                  name: {type: string}
                  grams: {type: number, minimum: 1, maximum: 3000}
                  kcal: {type: number, minimum: 0, maximum: 5000}
