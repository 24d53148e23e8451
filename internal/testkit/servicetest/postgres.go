package servicetest

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver
	"github.com/stretchr/testify/require"
)

// PostgresPassword is in every URL, so that tests can check that it is in no message.
const PostgresPassword = "pg-test-secret"

// Postgres is a PostgreSQL server. Tests share one as subtests, each with its own Fresh database.
type Postgres struct {
	t               testing.TB
	directory, port string
	// owner is set under root, as whom PostgreSQL refuses to run.
	owner     *syscall.Credential
	running   bool
	databases atomic.Int64
}

// StartPostgres starts a server that ends with the test. It skips the test unless services were asked for.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	Require(t)
	directory, err := os.MkdirTemp("", "tarn-postgres") // the test's own is closed to other users
	require.NoError(t, err)
	p := &Postgres{t: t, directory: directory, port: FreePort()}
	t.Cleanup(func() {
		p.Stop()
		_ = os.RemoveAll(directory)
	})
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		require.NoError(t, os.Chown(directory, uid, gid))
	}
	p.run("initdb", "--no-sync", "--username=tarn", "--auth=trust", "--encoding=UTF8", "--locale=C", "data")
	p.Start()
	return p
}

// PostgresProgram finds one on PATH, or where Debian keeps them.
func PostgresProgram(t testing.TB, name string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	return Program(t, name)
}

func (p *Postgres) run(program string, args ...string) {
	p.t.Helper()
	command := exec.Command(PostgresProgram(p.t, program), args...)
	command.Dir, command.Env, command.SysProcAttr = p.directory, []string{"PATH=" + os.Getenv("PATH")}, &syscall.SysProcAttr{Credential: p.owner}
	output, err := command.CombinedOutput()
	log, _ := os.ReadFile(filepath.Join(p.directory, "log"))
	require.NoError(p.t, err, "%s: %s%s", program, output, log[max(0, len(log)-2000):])
}

// Start runs a stopped server again, on the same port and data.
func (p *Postgres) Start() {
	p.t.Helper()
	p.run("pg_ctl", "start", "-w", "-t", "120", "-D", "data", "-l", "log", "-o", "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300 -p "+p.port)
	p.running = true
}

// Stop ends the server as a crash would, if it is running.
func (p *Postgres) Stop() {
	p.t.Helper()
	if p.running {
		p.running = false
		p.run("pg_ctl", "stop", "-w", "-m", "immediate", "-D", "data")
	}
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://tarn:%s@127.0.0.1:%s/%s?sslmode=disable", PostgresPassword, p.port, database)
}

// Fresh is the URL of an empty database.
func (p *Postgres) Fresh() string {
	name := fmt.Sprint("lake_", p.databases.Add(1))
	_, err := Connect(p.t, p.url("postgres")).Exec("CREATE DATABASE " + name)
	require.NoError(p.t, err)
	return p.url(name)
}

// Connect opens a database until the test ends.
func Connect(t testing.TB, url string) *sql.DB {
	db, err := sql.Open("pgx", url)
	require.NoError(t, err)
	db.SetMaxIdleConns(0)
	t.Cleanup(func() { _ = db.Close() })
	return db
}
