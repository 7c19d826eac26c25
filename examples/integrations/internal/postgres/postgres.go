//go:build unix

// Package postgres runs a PostgreSQL server on a loopback address, for tests.
package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // This registers the driver "pgx".
	"github.com/stretchr/testify/require"
)

// A Server is shared by the tests of one package.
type Server struct {
	Password string
	Err      error // Err says why the server did not start.

	bin, dir, port string
	user           *syscall.Credential // It is nil for the tests' own user.
	stop           func()
}

var errNoServer = errors.New(`postgres is neither at $TOOLREG_POSTGRES nor on PATH; at the repository's root, run: eval "$(.ci/postgres)"`)

// Start creates a server and starts it. TestMain calls it, and defers Remove.
// A failure is kept in Err, so that tests which need no server still run.
func Start() *Server {
	s := &Server{Password: rand.Text(), stop: func() {}}
	s.Err = s.create()
	return s
}

// NewSchema returns the source of an empty schema, which is much quicker to make than
// a database. Outside CI, it skips the test if PostgreSQL is not installed.
func (s *Server) NewSchema(t *testing.T) string {
	if errors.Is(s.Err, errNoServer) && os.Getenv("CI") != "true" {
		t.Skip(s.Err)
	}
	require.NoError(t, s.Err)
	schema := "test_" + strings.ToLower(rand.Text())
	require.NoError(t, s.Exec(t.Context(), "CREATE SCHEMA "+schema))
	return s.Source() + " search_path=" + schema
}

// Source returns what sql.Open takes with the driver "pgx".
func (s *Server) Source() string {
	return "host=127.0.0.1 sslmode=disable dbname=postgres user=test port=" + s.port + " password=" + s.Password
}

// Exec runs a statement on a connection of its own.
func (s *Server) Exec(ctx context.Context, statement string) error {
	db, err := sql.Open("pgx", s.Source())
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statement)
	return errors.Join(err, db.Close())
}

// Crash stops the server with no checkpoint.
func (s *Server) Crash() { s.stop() }

// Remove stops the server and deletes its files.
func (s *Server) Remove() {
	s.stop()
	_ = os.RemoveAll(s.dir)
}

// untilEOF runs the server until stdin closes, which it does even if the tests crash.
const untilEOF = `"$@" 2>>log & read -r _; kill -QUIT $!; wait`

// Restart starts the server on the data that it has, and waits until it answers.
func (s *Server) Restart() error {
	cmd := s.command("sh", "-c", untilEOF, "sh", filepath.Join(s.bin, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", s.port, "-k", "")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.stop = func() {
		_ = stdin.Close()
		_ = cmd.Wait()
	}

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for ticks := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-ticks {
		err = s.Exec(ctx, "SELECT 1")
		if err == nil {
			return nil
		}
	}
	log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return fmt.Errorf("postgres did not start: %w\n%s", err, log)
}

func (s *Server) create() error {
	program, err := exec.LookPath(cmp.Or(os.Getenv("TOOLREG_POSTGRES"), "postgres"))
	if err != nil {
		return errNoServer
	}
	s.bin = filepath.Dir(program)
	s.dir, err = os.MkdirTemp("/tmp", "toolreg-postgres") // $TMPDIR may be private.
	if err != nil {
		return err
	}
	if err := errors.Join(s.leaveRoot(), os.WriteFile(filepath.Join(s.dir, "password"), []byte(s.Password), 0o644)); err != nil {
		return err
	}
	initdb := s.command(filepath.Join(s.bin, "initdb"), "-D", "data", "-U", "test", "-A", "scram-sha-256", "--pwfile", "password", "--no-locale", "-E", "UTF8", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.port = strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	if err := free.Close(); err != nil {
		return err
	}
	return s.Restart()
}

// leaveRoot gives the server to the user nobody, since it refuses to run as root.
func (s *Server) leaveRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, badUID := strconv.Atoi(nobody.Uid)
	gid, badGID := strconv.Atoi(nobody.Gid)
	s.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return errors.Join(badUID, badGID, os.Chown(s.dir, uid, gid))
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = s.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.user}
	return cmd
}
