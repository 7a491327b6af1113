"""From the queue to the inbox: `batch` takes messages, `routing` finds work, `accept` commits."""
