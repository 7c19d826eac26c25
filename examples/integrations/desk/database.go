package main

import (
	"context"
	"database/sql"
	_ "embed"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"
)

//go:embed schema.sql
var schema string

// openDatabase opens PostgreSQL if it is given, or else SQLite, and creates the tables.
func openDatabase(ctx context.Context, postgres, sqlite string) (*sql.DB, error) {
	driver := "sqlite"
	source := sqlite + "?_pragma=busy_timeout(10000)"
	setup := schema
	if postgres != "" {
		driver = "pgx"
		source = postgres
		setup = "SELECT pg_advisory_xact_lock(1);" + schema // Replicas may start together.
	}
	db, err := sql.Open(driver, source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(16)
	if _, err := db.ExecContext(ctx, setup); err != nil {
		_ = db.Close()
		return nil, err
	}
	return db, nil
}
