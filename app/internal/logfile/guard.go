package logfile

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	// maxRecords is how many records may come in one period, and how many may wait.
	maxRecords = 200
	period     = 10 * time.Minute
	flushWait  = 2 * time.Second
)

// Guard passes records to next from a goroutine of its own, so that a frozen
// terminal or a slow disk never holds up the node. Strangers can cause records,
// by connecting, so past a rate it drops all but errors, and later says how many.
// Nothing may be logged once stop has been called.
func Guard(next slog.Handler) (_ slog.Handler, stop func()) {
	q := &queue{waiting: make(chan func(), maxRecords)}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for write := range q.waiting {
			write()
		}
	}()
	return guard{next, q}, sync.OnceFunc(func() {
		close(q.waiting)
		select {
		case <-done:
		case <-time.After(flushWait):
		}
	})
}

type queue struct {
	waiting chan func()

	mu      sync.Mutex
	since   time.Time
	passed  int // since then
	dropped int // since the last that passed
}

type guard struct {
	slog.Handler
	*queue
}

func (g guard) WithAttrs(a []slog.Attr) slog.Handler { return guard{g.Handler.WithAttrs(a), g.queue} }
func (g guard) WithGroup(name string) slog.Handler   { return guard{g.Handler.WithGroup(name), g.queue} }

func (g guard) Handle(ctx context.Context, r slog.Record) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.Time.Sub(g.since) >= period {
		g.since, g.passed = r.Time, 0
	}
	if g.passed >= maxRecords && r.Level < slog.LevelError || len(g.waiting) == maxRecords {
		g.dropped++
		return nil
	}
	if r = r.Clone(); g.dropped > 0 {
		r.Add("dropped_before", g.dropped)
	}
	g.passed, g.dropped = g.passed+1, 0
	g.waiting <- func() { _ = g.Handler.Handle(ctx, r) } // there is no other log to say so in
	return nil
}
