// Package table has the bounded containers, rate limits and timers that the
// stack is built from. None is safe for concurrent use, and the order of every
// operation follows from the calls alone, so simulations replay.
package table

import "iter"

// LRU is a map that forgets its least recently used entry when it is full.
// The zero value works once Limit is set.
type LRU[K comparable, V any] struct {
	Limit          int
	entries        map[K]*entry[K, V]
	oldest, newest *entry[K, V]
}

type entry[K comparable, V any] struct {
	key          K
	value        V
	older, newer *entry[K, V]
}

// Len is the number of entries.
func (t *LRU[K, V]) Len() int { return len(t.entries) }

// Get returns the value for key, or the zero value, and marks it as used.
func (t *LRU[K, V]) Get(key K) (value V) {
	e := t.entries[key]
	if e == nil {
		return value
	}
	t.unlink(e)
	t.append(e)
	return e.value
}

// Put sets key and returns the value that had to go, or the zero value.
func (t *LRU[K, V]) Put(key K, value V) (evicted V) {
	t.Delete(key)
	if t.entries == nil {
		t.entries = map[K]*entry[K, V]{}
	}
	if len(t.entries) >= t.Limit {
		evicted = t.oldest.value
		t.Delete(t.oldest.key)
	}
	e := &entry[K, V]{key: key, value: value}
	t.entries[key] = e
	t.append(e)
	return evicted
}

// Delete removes key if it is there.
func (t *LRU[K, V]) Delete(key K) {
	if e := t.entries[key]; e != nil {
		t.unlink(e)
		delete(t.entries, key)
	}
}

// All yields the entries, oldest first. The loop may delete the current one.
func (t *LRU[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for e := t.oldest; e != nil; {
			next := e.newer
			if !yield(e.key, e.value) {
				return
			}
			e = next
		}
	}
}

func (t *LRU[K, V]) unlink(e *entry[K, V]) {
	if e.older != nil {
		e.older.newer = e.newer
	} else {
		t.oldest = e.newer
	}
	if e.newer != nil {
		e.newer.older = e.older
	} else {
		t.newest = e.older
	}
}

func (t *LRU[K, V]) append(e *entry[K, V]) {
	e.older, e.newer = t.newest, nil
	if t.newest != nil {
		t.newest.newer = e
	} else {
		t.oldest = e
	}
	t.newest = e
}
