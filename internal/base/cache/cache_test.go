package cache

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// size makes an entry cost 1,000 bytes.
const size = 1000 - entryOverhead

func fill(c *Cache[int, int], n int) {
	for key := range n {
		c.Put(key, key, size)
	}
}

func TestAFullCacheEvictsOnlyItsOldest(t *testing.T) {
	c := New[int, int](Options{Share: 0.5, Budget: NewBudget(10_000)})
	fill(c, 5)
	c.Get(0)
	c.Put(5, 5, size)
	require.Equal(t, []int{2, 3, 4, 0, 5}, c.entries.Keys())
}

func TestCachesStayWithinOneBudget(t *testing.T) {
	budget := NewBudget(10_000)
	first, second := New[int, int](Options{Share: 1, Budget: budget}), New[int, int](Options{Share: 1, Budget: budget})
	fill(first, 10)
	fill(second, 4)
	require.Equal(t, []int{4, 5, 6, 7, 8, 9}, first.entries.Keys(), "the fuller one gives way")
	require.Equal(t, []int{0, 1, 2, 3}, second.entries.Keys())
	require.Equal(t, 10_000, budget.bytes)
}

func TestReplacingAndRemovingReleaseBytes(t *testing.T) {
	budget := NewBudget(10_000)
	c := New[int, int](Options{Share: 1, Budget: budget})
	fill(c, 3)
	c.Put(0, 7, size)
	c.Remove(1)
	c.Put(2, 8, c.MaxEntryBytes()+1)
	value, found := c.Get(0)
	require.Equal(t, []any{7, true}, []any{value, found})
	_, found = c.Get(2)
	require.False(t, found, "the old value must not outlive one that was too large")
	require.Equal(t, 1000, budget.bytes)
}

func TestOnlyACacheOfLargeEntriesKeepsOne(t *testing.T) {
	for _, large := range []bool{false, true} {
		c := New[int, int](Options{Share: 0.5, LargeEntries: large, Budget: NewBudget(10_000)})
		c.Put(0, 0, 4000)
		_, found := c.Get(0)
		require.Equal(t, large, found)
	}
}

func TestAnIdleCacheGivesItsMemoryBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(10_000)
		c := New[int, int](Options{Share: 1, Idle: time.Minute, Budget: budget})
		fill(c, 3)
		for range 5 {
			time.Sleep(50 * time.Second)
			_, found := c.Get(0)
			require.True(t, found)
		}
		time.Sleep(2 * time.Minute)
		synctest.Wait()
		require.Zero(t, budget.bytes)
		require.Empty(t, budget.members)
	})
}
