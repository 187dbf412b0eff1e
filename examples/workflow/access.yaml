alice: ["**"]
