package loopback

import (
	"net"
	"testing"
	"time"

	"roost/app"
	"roost/app/api"
)

// patience is for a busy machine.
const patience = 90 * time.Second

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// freeAddress returns a port that nobody had a moment ago.
func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting for", what)
		}
	}
}

type flags = map[string]string

type node struct {
	t      testing.TB
	conn   api.Conn
	listen string
}

// startNode runs a node that listens on loopback, and waits until it does.
func startNode(t testing.TB, dir string, overrides flags) *node {
	overrides["listen"], overrides["name"] = freeAddress(t), "ada"
	running, err := app.Start(dir, app.Options{Overrides: overrides})
	check(t, err)
	t.Cleanup(func() { check(t, running.Close()) })
	n := &node{t, running.Connect(), overrides["listen"]}
	eventually(t, "the interfaces", func() bool {
		for _, i := range n.status().Interfaces {
			if !i.Online {
				return false
			}
		}
		return true
	})
	return n
}

func do[A, R any](n *node, op api.Op[A, R], args A) R {
	n.t.Helper()
	result, err := op.Call(n.conn, args)
	check(n.t, err)
	return result
}

func (n *node) status() api.Status { return do(n, api.GetStatus, api.None{}) }
