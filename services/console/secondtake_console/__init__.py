"""The console: figures, traces and pages for operators. It is never in an answer's path."""
