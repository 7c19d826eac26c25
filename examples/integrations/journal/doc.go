// Package journal shows how to keep toolreg's journal in PostgreSQL and in SQLite,
// and tests it there with processes that are killed as they work.
package journal
