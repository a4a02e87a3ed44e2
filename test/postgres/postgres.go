// Package postgres runs a PostgreSQL server for a test or a benchmark. It has the default durability.
package postgres

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// Program returns the path of pg_ctl where Debian keeps it, which is not on PATH, or else its name.
func Program() string {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl") // the pattern is valid
	return append(debian, "pg_ctl")[0]
}

// A Server listens on the loopback address, and asks for no password.
type Server struct {
	URL string

	data, port string
}

// New makes a database below a folder, and starts its server.
// PostgreSQL refuses to run as root, so for root the account nobody must be able to write to the folder.
func New(folder, address string) (*Server, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "postgres://gate@" + address + "/postgres", data: filepath.Join(folder, "postgres"), port: port}
	if err := s.control("init", "-o", "-U gate -A trust -E UTF8 --no-locale --no-sync"); err != nil {
		return nil, err
	}
	return s, s.Start()
}

// Start returns once the server takes connections.
func (s *Server) Start() error {
	return s.control("start", "-l", s.data+"/log", "-o", "-h 127.0.0.1 -k "+s.data+" -p "+s.port)
}

// Stop ends the server as a crash would.
func (s *Server) Stop() error { return s.control("stop", "-m", "immediate") }

func (s *Server) control(args ...string) error {
	command := append([]string{Program(), "-D", s.data}, args...)
	if os.Geteuid() == 0 {
		command = append([]string{"runuser", "-u", "nobody", "--"}, command...)
	}
	if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("pg_ctl %s: %w: %s", args[0], err, output)
	}
	return nil
}
