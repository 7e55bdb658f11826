package table

import (
	"container/heap"
	"time"
)

// Timer calls Fire once when it is due. It must not be copied while set.
type Timer struct {
	Fire  func(now time.Time)
	at    time.Time
	order uint64
	place int // index in the heap plus one; 0 when not set
}

// Pending reports whether the timer is set.
func (t *Timer) Pending() bool { return t.place != 0 }

// Timers orders timers by time, then by when they were set. The zero value works.
type Timers struct {
	heap  timerHeap
	order uint64
}

// Set starts or moves a timer.
func (ts *Timers) Set(t *Timer, at time.Time) {
	ts.order++
	t.at, t.order = at, ts.order
	if t.Pending() {
		heap.Fix(&ts.heap, t.place-1)
	} else {
		heap.Push(&ts.heap, t)
	}
}

// Stop cancels a timer if it is set.
func (ts *Timers) Stop(t *Timer) {
	if t.Pending() {
		heap.Remove(&ts.heap, t.place-1)
	}
}

// Next is when the first timer is due, or zero.
func (ts *Timers) Next() time.Time {
	if len(ts.heap) == 0 {
		return time.Time{}
	}
	return ts.heap[0].at
}

// Run fires every timer that is due.
func (ts *Timers) Run(now time.Time) {
	for len(ts.heap) > 0 && !ts.heap[0].at.After(now) {
		heap.Pop(&ts.heap).(*Timer).Fire(now)
	}
}

type timerHeap []*Timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	if c := h[i].at.Compare(h[j].at); c != 0 {
		return c < 0
	}
	return h[i].order < h[j].order
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *timerHeap) Push(x any) {
	t := x.(*Timer)
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], t.place = nil, 0
	*h = (*h)[:last]
	return t
}
