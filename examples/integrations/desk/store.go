package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
)

// A store keeps tickets, and the claims on doubts. Each of its statements names the tenant of the context.
type store struct{ db *sql.DB }

// errStale says that someone else has saved the ticket since it was loaded.
var errStale = errors.New("the ticket has changed")

var ticketID = regexp.MustCompile(`^[\w-]{1,64}$`)

// find returns a ticket that exists. Another tenant's does not.
func (s store) find(ctx context.Context, id string) (*ticket, error) {
	t, err := s.load(ctx, id)
	if err == nil && len(t.steps) == 0 {
		return nil, httpError{http.StatusNotFound, "there is no such ticket"}
	}
	return t, err
}

// load returns a ticket, which has no steps if it is new.
func (s store) load(ctx context.Context, id string) (*ticket, error) {
	if !ticketID.MatchString(id) {
		return nil, httpError{http.StatusBadRequest, "a ticket's id is up to 64 letters, digits, _ and -"}
	}
	const query = `SELECT version, steps FROM tickets WHERE tenant = $1 AND id = $2`
	t := &ticket{id: id}
	var steps []byte
	err := s.db.QueryRowContext(ctx, query, tenantOf(ctx), id).Scan(&t.version, &steps)
	if errors.Is(err, sql.ErrNoRows) {
		return t, nil
	}
	if err != nil {
		return nil, err
	}
	return t, json.Unmarshal(steps, &t.steps)
}

// update loads a ticket, changes it and saves it. If another request has saved it
// meanwhile, update starts again, so no change is lost and change may run many times.
func (s store) update(ctx context.Context, id string, change func(*ticket) error) error {
	for {
		t, err := s.load(ctx, id)
		if err != nil {
			return err
		}
		if err := change(t); err != nil {
			return err
		}
		err = s.save(ctx, t)
		if !errors.Is(err, errStale) {
			return err
		}
	}
}

func (s store) save(ctx context.Context, t *ticket) error {
	const statement = `
		INSERT INTO tickets (tenant, id, version, steps) VALUES ($1, $2, $3, $4)
		ON CONFLICT (tenant, id) DO UPDATE SET version = excluded.version, steps = excluded.steps
		WHERE tickets.version + 1 = excluded.version`
	steps, err := json.Marshal(t.steps)
	if err != nil {
		return err
	}
	saved, err := s.db.ExecContext(ctx, statement, tenantOf(ctx), t.id, t.version+1, string(steps))
	if err != nil {
		return err
	}
	rows, err := saved.RowsAffected()
	if err == nil && rows == 0 {
		return errStale
	}
	return err
}
