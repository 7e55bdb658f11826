package sim

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"roost/app/api"
	"roost/app/internal/engine"
	"roost/proto/group"
)

// Demo starts a simulated mesh that runs in real time, and returns a
// connection to the visitor's node in it. Closing that ends the mesh.
func Demo() (api.Conn, error) {
	m := newMesh(uint64(time.Now().UnixNano()), 0)
	m.now = time.Now().Round(0).Add(-prologue)
	exchange := &demoExchange{}
	m.exchange = exchange
	s, err := newScript(m)
	if err != nil {
		return nil, errors.Join(err, m.close())
	}
	exchange.real.Store(true)
	l := &live{mesh: m, began: time.Now(), mark: m.now, poke: make(chan struct{}, 1), stop: make(chan struct{})}
	m.offload = func(work, done func()) {
		go func() {
			work()
			l.do(done)
		}()
	}
	go l.keepTime()
	return s.visitor.hub.Connect(l.caller(s.visitor), l.close), nil
}

// demoExchange is quick for the joins before the visitor comes, and then the real thing.
type demoExchange struct{ real atomic.Bool }

func (x *demoExchange) current() group.Exchange {
	if x.real.Load() {
		return group.CTIDH{}
	}
	return quickExchange{}
}

func (x *demoExchange) NewKey(rand io.Reader) (secret, public []byte) {
	return x.current().NewKey(rand)
}

func (x *demoExchange) Derive(secret, public []byte) ([]byte, error) {
	return x.current().Derive(secret, public)
}

// live keeps a mesh in step with the real clock, for any goroutine to use.
type live struct {
	mu   sync.Mutex
	mesh *mesh // nil once closed

	began, mark time.Time // one moment, by the real clock and by the mesh's
	poke, stop  chan struct{}
}

// do runs f in the mesh's present, unless it has been closed.
func (l *live) do(f func()) {
	l.step(f)
	select {
	case l.poke <- struct{}{}:
	default:
	}
}

// step is do, and returns how long the mesh can be left alone.
func (l *live) step(f func()) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := l.mesh
	if m == nil {
		return time.Hour
	}
	m.run(max(0, l.mark.Add(time.Since(l.began)).Sub(m.now)))
	f()
	at, _ := m.next()
	return at.Sub(m.now)
}

func (l *live) keepTime() {
	for {
		select {
		case <-time.After(l.step(func() {})):
		case <-l.poke:
		case <-l.stop:
			return
		}
	}
}

// caller runs a node's operations, and lets the mesh go on during their slow work.
func (l *live) caller(n *node) func(op string, args any) (any, error) {
	do := func(step func(*engine.Engine) (any, error)) (result any, err error) {
		err = api.ErrNoNode
		l.do(func() { result, err = n.do(step) })
		return result, err
	}
	return func(op string, args any) (any, error) {
		result, err := do(func(e *engine.Engine) (any, error) { return e.Do(n.now(), op, args) })
		if pending, ok := result.(*engine.Pending); ok && err == nil {
			pending.Work()
			return do(func(e *engine.Engine) (any, error) { return e.Resume(n.now(), pending) })
		}
		return result, err
	}
}

func (l *live) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.stop)
	m := l.mesh
	l.mesh = nil
	return m.close()
}
