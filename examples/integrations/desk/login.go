package main

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"
)

// A role says what a user may do. No one has both, so no one approves their own request.
type role string

const (
	agent      role = "agent"      // An agent writes messages.
	supervisor role = "supervisor" // A supervisor approves calls and settles doubts.
	anyRole    role = ""
)

// A user works for one tenant.
type user struct {
	Name   string `json:"name"`
	Tenant string `json:"tenant"`
	Role   role   `json:"role"`
}

// logins holds the user of each bearer token. It stands for your own sign-in.
type logins map[string]user

// check refuses a role that is unknown, and a person who has both roles.
func (l logins) check() error {
	roles := map[[2]string]role{}
	for _, u := range l {
		if u.Role != agent && u.Role != supervisor {
			return fmt.Errorf("in -logins, the role of %q must be agent or supervisor", u.Name)
		}
		person := [2]string{u.Tenant, u.Name}
		if other, known := roles[person]; known && other != u.Role {
			return fmt.Errorf("in -logins, %q has both roles, and could approve their own request", u.Name)
		}
		roles[person] = u.Role
	}
	return nil
}

func (l logins) identify(r *http.Request) (user, bool) {
	given, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	for token, u := range l {
		if subtle.ConstantTimeCompare([]byte(token), []byte(given)) == 1 {
			return u, token != "" && u.Name != "" && u.Tenant != ""
		}
	}
	return user{}, false
}

type userKey struct{}

func asUser(ctx context.Context, u user) context.Context {
	return context.WithValue(ctx, userKey{}, u)
}

// userOf panics if no one is signed in, so that nothing is ever done for no tenant.
func userOf(ctx context.Context) user { return ctx.Value(userKey{}).(user) }

func tenantOf(ctx context.Context) string { return userOf(ctx).Tenant }
