package control

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"roost/app/api"
)

const (
	greetingWait = 10 * time.Second
	redialGap    = 250 * time.Millisecond
)

// Dial connects to the node that runs in dir, or returns [api.ErrNoNode]. If
// the node stops, the connection waits for the next one.
func Dial(dir string) (api.Conn, error) {
	first, err := dial(context.Background(), dir)
	if err != nil {
		return nil, err
	}
	return newClient(dir, first), nil
}

// Watch is [Dial] for a caller that will wait for a node to start.
func Watch(dir string) api.Conn {
	first, _ := dial(context.Background(), dir) // the client keeps trying
	return newClient(dir, first)
}

// link is one connection to the socket, past the node's greeting.
type link struct {
	socket  net.Conn
	lines   *bufio.Reader
	raw     bool // the node takes files as raw bytes
	writing sync.Mutex
	lost    chan struct{} // closed once nothing more will be read
}

func dial(ctx context.Context, dir string) (*link, error) {
	socket, err := atSocket(dir, func(path string) (net.Conn, error) { return net.Dial("unix", path) })
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("you may not use the node in %s; run roost as the directory's owner, join its access_group and log in again, or choose another --dir", dir)
	}
	if err != nil {
		return nil, api.ErrNoNode
	}
	l := &link{socket: socket, lines: bufio.NewReader(socket), lost: make(chan struct{})}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	_ = socket.SetReadDeadline(time.Now().Add(greetingWait)) // if it fails, so does the read
	greeting, err := l.next()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("the node in %s does not answer; if it was suspended, resume it with fg, or else restart it", dir)
	case err != nil:
		err = api.ErrNoNode
	case greeting.Error != nil:
		err = greeting.Error
	default:
		l.raw = greeting.Raw
		return l, socket.SetReadDeadline(time.Time{})
	}
	socket.Close()
	return nil, err
}

func (l *link) next() (r reply, err error) {
	line, err := readLine(l.lines)
	if err != nil {
		return r, err
	}
	if r, err = decodeReply(line); err != nil {
		return r, err
	}
	err = r.read(l.lines)
	return r, err
}

func (l *link) send(id uint64, op string, args any) (err error) {
	r := request{ID: id, Op: op, rawPart: carrying(nil)}
	if o, ok := args.(api.Outgoing); ok && o.File != nil && l.raw {
		r.rawPart = carrying(o.File.Data)
		o.File = &api.FileData{Name: o.File.Name}
		args = o
	}
	if r.Args, err = json.Marshal(args); err != nil {
		return err
	}
	buffers, err := encode(r, r.rawPart)
	if err != nil {
		return err
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if _, err := buffers.WriteTo(l.socket); err != nil {
		return api.ErrNoNode
	}
	return nil
}

type client struct {
	changed chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	link    *link // nil while there is no node
	lastID  uint64
	waiting map[uint64]chan reply
}

func newClient(dir string, first *link) *client {
	ctx, stop := context.WithCancel(context.Background())
	c := &client{changed: make(chan struct{}, 1), stop: stop, link: first, waiting: map[uint64]chan reply{}}
	c.running.Go(func() {
		for l := first; ; {
			if l != nil {
				c.receive(ctx, l)
			}
			if !pause(ctx, redialGap) {
				return
			}
			if l, _ = dial(ctx, dir); l != nil { // Call says meanwhile that there is no node
				c.use(l)
			}
		}
	})
	return c
}

func (c *client) use(l *link) {
	c.mu.Lock()
	c.link = l
	c.mu.Unlock()
	c.signal()
}

func (c *client) signal() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// receive hands out a link's replies until it is lost.
func (c *client) receive(ctx context.Context, l *link) {
	defer context.AfterFunc(ctx, func() { l.socket.Close() })()
	for r, err := l.next(); err == nil; r, err = l.next() {
		if r.ID == 0 {
			c.signal()
		} else if caller := c.take(r.ID); caller != nil {
			caller <- r
		}
	}
	l.socket.Close()
	close(l.lost)
	c.use(nil)
}

func (c *client) take(id uint64) chan reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	caller := c.waiting[id]
	delete(c.waiting, id)
	return caller
}

// Call never sends a request twice: the node may have run one whose answer was lost.
func (c *client) Call(op string, args, result any) error {
	answer := make(chan reply, 1)
	c.mu.Lock()
	c.lastID++
	l, id := c.link, c.lastID
	c.waiting[id] = answer
	c.mu.Unlock()
	defer c.take(id)
	if l == nil {
		return api.ErrNoNode
	}
	if err := l.send(id, op, args); err != nil {
		return err
	}
	var r reply
	select {
	case r = <-answer:
	case <-l.lost:
		if len(answer) == 0 {
			return api.ErrNoNode
		}
		r = <-answer
	}
	if err := r.err(); err != nil {
		return err
	}
	err := json.Unmarshal(r.Result, result)
	if file, ok := result.(*api.FileData); ok && r.Raw {
		file.Data = r.data
	}
	return err
}

func (c *client) Changed() <-chan struct{} { return c.changed }

func (c *client) Close() error {
	c.stop()
	c.running.Wait()
	return nil
}
