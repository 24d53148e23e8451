package demo

import (
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
)

type order struct {
	id, user string
	products []string
	euros    float64
}

func submitOrder(caller *span, v visit) *failure {
	random := caller.g.random
	o := order{
		id:       "ord-" + caller.g.ids.hex(10),
		user:     v.user,
		products: []string{v.product},
		euros:    math.Round(random.logNormal(6400, 0.7)) / 100,
	}
	for range random.IntN(4) {
		o.products = append(o.products, random.product())
	}
	return caller.call(checkout, "CheckoutService/PlaceOrder", func(s *span) *failure {
		s.set("user.id", o.user, "shop.order.id", o.id, "shop.order.items", len(o.products), "shop.order.amount", o.euros)
		s.logf(plog.SeverityNumberInfo, "Placing order %s for %s", o.id, o.user)
		f := placeOrder(s, o)
		outcome := "placed"
		if f != nil {
			outcome = "failed"
		}
		s.measure(orders, 1, "shop.order.outcome", outcome)
		return f
	})
}

func placeOrder(s *span, o order) *failure {
	if f := getCart(s, o.user); f != nil {
		return f
	}
	if f := s.inParallel(
		func() *failure { return getProducts(s, o.products...) },
		func() *failure { return quoteShipping(s, o) },
	); f != nil {
		return f
	}
	s.compute("calculate total", time.Millisecond, "shop.order.discounted", s.g.random.chance(0.2))
	if f := reserveStock(s, o); f != nil {
		return f
	}
	if f := charge(s, o); f != nil {
		return f
	}
	s.event("payment accepted", "shop.order.amount", o.euros)
	s.publish("orders", o.id,
		subscriber{email, func(s *span) *failure { return sendConfirmation(s, o) }},
		subscriber{accounting, func(s *span) *failure { return bookOrder(s, o) }},
	)
	s.logEvent("shop.order.placed", "order_id", o.id, "user", o.user, "products", o.products,
		"total", fields{"amount", o.euros, "currency", "EUR"})
	return nil
}
