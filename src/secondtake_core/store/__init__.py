"""The database: its tables, migrations and engine. Queries stay with the service that makes them."""
