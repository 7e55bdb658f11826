// Package bound has the two shapes of limit on what a peer can cause: a table of fixed capacity
// and a token bucket.
package bound

import (
	"container/list"
	"iter"
	"time"
)

// A Table is a map that remembers the order of its Puts. Iteration follows that order, so that a
// simulation replays.
type Table[K comparable, V any] struct {
	capacity int
	index    map[K]*list.Element
	order    list.List
}

type item[K, V any] struct {
	key   K
	value V
}

// NewTable makes a table that forgets its oldest entry when it grows past capacity.
func NewTable[K comparable, V any](capacity int) *Table[K, V] {
	return &Table[K, V]{capacity: capacity, index: map[K]*list.Element{}}
}

// Len is the number of entries.
func (t *Table[K, V]) Len() int { return len(t.index) }

// Full reports whether a new key would push out an old one.
func (t *Table[K, V]) Full() bool { return len(t.index) >= t.capacity }

// Has reports whether key is present.
func (t *Table[K, V]) Has(key K) bool { return t.index[key] != nil }

// Get returns the value under key, or the zero value.
func (t *Table[K, V]) Get(key K) (value V) {
	if e := t.index[key]; e != nil {
		return e.Value.(item[K, V]).value
	}
	return value
}

// Put makes key the newest entry, and returns the value that was pushed out, if any.
func (t *Table[K, V]) Put(key K, value V) (evicted V) {
	t.Delete(key)
	t.index[key] = t.order.PushBack(item[K, V]{key, value})
	if len(t.index) <= t.capacity {
		return evicted
	}
	oldest := t.order.Front().Value.(item[K, V])
	t.Delete(oldest.key)
	return oldest.value
}

// Delete removes key if it is present.
func (t *Table[K, V]) Delete(key K) {
	if e := t.index[key]; e != nil {
		t.order.Remove(e)
		delete(t.index, key)
	}
}

// All runs from the oldest entry to the newest. The loop may delete the entry it is at.
func (t *Table[K, V]) All() iter.Seq2[K, V] { return walk[K, V](t.order.Front, (*list.Element).Next) }

// Backward is All from the newest entry.
func (t *Table[K, V]) Backward() iter.Seq2[K, V] {
	return walk[K, V](t.order.Back, (*list.Element).Prev)
}

func walk[K, V any](first func() *list.Element, step func(*list.Element) *list.Element) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for e := first(); e != nil; {
			it, next := e.Value.(item[K, V]), step(e)
			if !yield(it.key, it.value) {
				return
			}
			e = next
		}
	}
}

// A Bucket admits Rate units a second and bursts of Burst. It starts full.
type Bucket struct {
	Rate, Burst float64

	spent float64
	at    time.Time
}

// Open reports whether anything is left.
func (b *Bucket) Open(now time.Time) bool {
	b.spent = max(0, b.spent-now.Sub(b.at).Seconds()*b.Rate)
	b.at = now
	return b.spent < b.Burst
}

// Take spends cost if anything is left. The bucket may go into debt by one cost, so that a thing
// larger than the burst passes now and then.
func (b *Bucket) Take(now time.Time, cost float64) bool {
	if !b.Open(now) {
		return false
	}
	b.spent += cost
	return true
}

// Wait is how long after its last use the bucket will be open.
func (b *Bucket) Wait() time.Duration {
	return time.Duration(max(0, b.spent-b.Burst)/b.Rate*float64(time.Second)) + time.Millisecond
}
