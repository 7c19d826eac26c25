//go:build unix

package journal_test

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

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
)

// patience bounds every wait. A passing test comes nowhere near it.
const patience = time.Minute

func TestMain(m *testing.M) {
	if config := os.Getenv(replicaEnv); config != "" {
		if err := serve(config); err != nil {
			fmt.Fprintln(os.Stderr, "replica:", err)
			os.Exit(1)
		}
		return
	}
	postgres.err = postgres.create()
	defer postgres.remove()
	m.Run()
}

// A database is what sql.Open takes.
type database struct{ Driver, Source string }

// onEachDatabase runs a test with a source of empty databases of each kind.
func onEachDatabase(t *testing.T, test func(t *testing.T, create func() database)) {
	t.Run("SQLite", func(t *testing.T) { test(t, func() database { return newSQLite(t) }) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, func() database { return newPostgres(t) }) })
}

// newSQLite sets no pragma, since a user need not.
func newSQLite(t *testing.T) database {
	return database{"sqlite", filepath.Join(t.TempDir(), "journal.db")}
}

// newPostgres returns a schema of its own, which is much quicker to make than a database.
func newPostgres(t *testing.T) database {
	if errors.Is(postgres.err, errNoServer) && os.Getenv("CI") != "true" {
		t.Skip(postgres.err)
	}
	require.NoError(t, postgres.err)
	schema := "test_" + strings.ToLower(rand.Text())
	require.NoError(t, postgres.exec(t.Context(), "CREATE SCHEMA "+schema))
	return database{"pgx", postgres.source() + " search_path=" + schema}
}

func (d database) open(t *testing.T) (*sql.DB, toolreg.Journal) {
	db, err := sql.Open(d.Driver, d.Source)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	j, err := toolreg.NewSQLJournal(t.Context(), db)
	require.NoError(t, err)
	return db, j
}

// postgres is the server that the tests share. One stops it, so none is parallel.
var postgres server

type server struct {
	bin, dir, port, password string
	user                     *syscall.Credential // nil for the tests' own
	stop                     func()              // as a crash would, with no checkpoint
	err                      error
}

var errNoServer = errors.New(`postgres is neither at $TOOLREG_POSTGRES nor on PATH; at the repository's root, run: eval "$(.ci/postgres)"`)

func (s *server) create() error {
	program, err := exec.LookPath(cmp.Or(os.Getenv("TOOLREG_POSTGRES"), "postgres"))
	if err != nil {
		return errNoServer
	}
	s.bin, s.password = filepath.Dir(program), rand.Text()
	if s.dir, err = os.MkdirTemp("/tmp", "toolreg-postgres"); err != nil { // $TMPDIR may be private
		return err
	}
	if err := errors.Join(s.leaveRoot(), os.WriteFile(filepath.Join(s.dir, "password"), []byte(s.password), 0o644)); err != nil {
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
	return s.start()
}

// leaveRoot gives the server to the user nobody, since it refuses to run as root.
func (s *server) leaveRoot() error {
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

func (s *server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.user}
	return cmd
}

// untilEOF runs the server until stdin closes, which it does even if the tests crash.
const untilEOF = `"$@" 2>>log & read -r _; kill -QUIT $!; wait`

func (s *server) start() error {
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

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for ticks := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-ticks {
		if err = s.exec(ctx, "SELECT 1"); err == nil {
			return nil
		}
	}
	log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return fmt.Errorf("postgres did not start: %w\n%s", err, log)
}

func (s *server) source() string {
	return "host=127.0.0.1 sslmode=disable dbname=postgres user=test port=" + s.port + " password=" + s.password
}

func (s *server) exec(ctx context.Context, statement string) error {
	db, err := sql.Open("pgx", s.source())
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statement)
	return errors.Join(err, db.Close())
}

func (s *server) remove() {
	if s.stop != nil {
		s.stop()
	}
	_ = os.RemoveAll(s.dir)
}
