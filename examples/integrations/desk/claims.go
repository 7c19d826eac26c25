package main

import (
	"context"
	"net/http"
	"time"
)

// A claim lets one request settle a doubt. It expires, since its replica may crash.
// A request has far less time than that, so a slow one cannot follow an expired claim.
const (
	claimLifetime = time.Minute
	timeToSettle  = 10 * time.Second
)

// claim admits one of the requests that have found a doubt in the list. Settle knows
// only the key, so a second request could free the attempt that the first has started.
func (s store) claim(ctx context.Context, doubtID string) error {
	const statement = `
		INSERT INTO claims (tenant, doubt, expires_at) VALUES ($1, $2, $3)
		ON CONFLICT (tenant, doubt) DO UPDATE SET expires_at = excluded.expires_at
		WHERE claims.expires_at < $4`
	now := time.Now()
	claimed, err := s.db.ExecContext(ctx, statement, tenantOf(ctx), doubtID, now.Add(claimLifetime).Unix(), now.Unix())
	if err != nil {
		return err
	}
	rows, err := claimed.RowsAffected()
	if err == nil && rows == 0 {
		return httpError{http.StatusConflict, "a finding for this doubt has just come; if it is still listed in a minute, send yours again"}
	}
	return err
}
