"""The machinery round the taught code: it checks, filters, records and batches."""
