"""From the queue to the inbox: batch, then accept, then routing."""
