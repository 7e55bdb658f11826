// Package control offers a node's operations over a Unix socket in its
// directory, and gives the screen and the subcommands their way to the node.
//
// The protocol is one JSON object a line. A client sends {"id", "op", "args"}
// and gets {"id", "result"} or {"id", "error"}, in any order. A line with no id
// says that something changed. The node opens with one, or with an error that
// says why it refuses the client.
package control

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"roost/app/api"
)

const (
	socketName = "roost.sock"
	maxLine    = 96 << 20 // a bag of 64 MiB in base64, and room to spare
)

var errTooLong = &api.Error{Message: "that is too large to pass between roost and its node; the limit is 64 MiB"}

type request struct {
	ID   uint64          `json:"id"`
	Op   string          `json:"op"`
	Args json.RawMessage `json:"args,omitempty"`
}

type reply struct {
	ID      uint64          `json:"id,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *api.Error      `json:"error,omitempty"`
	Stopped bool            `json:"stopped,omitempty"` // stands for api.ErrNoNode
}

func refusal(id uint64, err error) reply {
	known, ok := errors.AsType[*api.Error](err)
	if !ok {
		known = &api.Error{Message: err.Error()}
	}
	return reply{ID: id, Error: known, Stopped: errors.Is(err, api.ErrNoNode)}
}

func (r reply) err() error {
	switch {
	case r.Stopped:
		return api.ErrNoNode
	case r.Error != nil:
		return r.Error
	}
	return nil
}

func encode(message any) ([]byte, error) {
	line, err := json.Marshal(message)
	if len(line) >= maxLine {
		return nil, errTooLong
	}
	return append(line, '\n'), err
}

func scanLines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	return lines
}

// atSocket calls use with a path to the directory's socket. A socket's address
// holds about a hundred bytes, so a deep directory is reached by a passing link.
func atSocket[T any](dir string, use func(path string) (T, error)) (result T, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return result, err
	}
	if path := filepath.Join(dir, socketName); len(path) < 100 {
		return use(path)
	}
	short, err := os.MkdirTemp("/tmp", "roost") // $TMPDIR may be as deep
	if err != nil {
		return result, err
	}
	defer func() { _ = os.RemoveAll(short) }() // it holds only the link
	if err := os.Symlink(dir, filepath.Join(short, "dir")); err != nil {
		return result, err
	}
	return use(filepath.Join(short, "dir", socketName))
}
