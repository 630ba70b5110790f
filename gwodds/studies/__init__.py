"""Monte-Carlo studies: simulate a population, and measure how well each statistic detects it."""
