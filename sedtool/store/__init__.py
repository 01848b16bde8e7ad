"""What is kept on disk between runs, and how it is written safely."""
