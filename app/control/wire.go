// Package control offers a node's operations over a Unix socket in its
// directory, and gives the screen and the subcommands their way to the node.
//
// The protocol is one JSON object a line. A client sends {"id", "op", "args"}
// and gets {"id", "result"} or {"id", "error"}, in any order. A line with no id
// says that something changed. The node opens with one, or with an error that
// says why it refuses the client.
//
// A file need not travel as base64. If the node's first line has "raw", a request
// may leave the data out and have "bytes": that many follow its line. A request
// with "raw" gets a file back in the same way.
package control

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"

	"roost/app/api"
)

const (
	socketName = "roost.sock"
	maxFile    = 64 << 20
	maxLine    = 96 << 20 // a bag of that size in base64, and room to spare
	resultKey  = `,"result":`
)

var errTooLong = &api.Error{Message: "that is too large to pass between roost and its node; the limit is 64 MiB"}

type request struct {
	ID   uint64          `json:"id"`
	Op   string          `json:"op"`
	Args json.RawMessage `json:"args,omitempty"`
	rawPart
}

// rawPart is the bytes of a file that follow a line.
type rawPart struct {
	Raw   bool `json:"raw,omitempty"` // the sender takes such bytes
	Bytes int  `json:"bytes,omitempty"`
	data  []byte
}

func carrying(data []byte) rawPart { return rawPart{Raw: true, Bytes: len(data), data: data} }

// read takes the bytes that the line announced.
func (p *rawPart) read(from io.Reader) error {
	if p.Bytes < 0 || p.Bytes > maxFile {
		return errTooLong
	}
	p.data = make([]byte, p.Bytes)
	_, err := io.ReadFull(from, p.data)
	return err
}

type reply struct {
	ID      uint64          `json:"id,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *api.Error      `json:"error,omitempty"`
	Stopped bool            `json:"stopped,omitempty"` // stands for api.ErrNoNode
	rawPart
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

// encode returns a message's line, and the bytes that follow it.
func encode(message any, raw rawPart) (net.Buffers, error) {
	line, err := json.Marshal(message)
	if len(line) >= maxLine || raw.Bytes > maxFile {
		return nil, errTooLong
	}
	return net.Buffers{append(line, '\n'), raw.data}, err
}

// encode splices the result in as it is. Marshal would read it all again, which costs more than making it did.
func (r reply) encode() (net.Buffers, error) {
	result := r.Result
	r.Result = nil
	buffers, err := encode(r, r.rawPart)
	if err != nil || result == nil {
		return buffers, err
	}
	head := buffers[0][:len(buffers[0])-len("}\n")]
	if len(head)+len(resultKey)+len(result)+len("}") >= maxLine {
		return nil, errTooLong
	}
	return net.Buffers{head, []byte(resultKey), result, []byte("}\n"), r.data}, nil
}

// decodeReply cuts the result out, which is last, so that only its caller reads it.
func decodeReply(line []byte) (r reply, err error) {
	head, rest, found := bytes.Cut(line, []byte(resultKey))
	result, closed := bytes.CutSuffix(rest, []byte("}\n"))
	if found && closed {
		r.Result, line = result, append(slices.Clip(head), '}')
	}
	err = json.Unmarshal(line, &r)
	return r, err
}

// readLine also takes a last line that has no end.
func readLine(r *bufio.Reader) (line []byte, err error) {
	for len(line) < maxLine {
		part, err := r.ReadSlice('\n')
		line = append(line, part...)
		if errors.Is(err, io.EOF) && len(line) > 0 {
			return line, nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
	return nil, errTooLong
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
