package demo

import (
	"fmt"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
)

// The everyday failures, which have nothing to do with the incident.
const (
	declineRate         = 0.012
	missingFeaturesRate = 0.006
	mailTimeoutRate     = 0.008
)

// declined is the status of a payment that the bank refused.
const declined = "FAILED_PRECONDITION"

func getCart(caller *span, user string) *failure {
	return caller.call(cart, "CartService/GetCart", func(s *span) *failure {
		s.logf(plog.SeverityNumberDebug, "Loading the cart of %s", user)
		return s.transact(statement{text: "HGETALL cart:?"})
	})
}

func addItem(caller *span, v visit) *failure {
	return caller.call(cart, "CartService/AddItem", func(s *span) *failure {
		s.set("shop.product.id", v.product)
		s.logf(plog.SeverityNumberInfo, "Adding %d of %s to the cart of %s", 1+s.g.random.IntN(3), v.product, v.user)
		return s.transact(statement{text: "HINCRBY cart:? ? ?"}, statement{text: "EXPIRE cart:? ?"})
	})
}

func getProducts(caller *span, products ...string) *failure {
	return caller.call(catalog, "CatalogService/GetProducts", func(s *span) *failure {
		s.set("shop.product.ids", products)
		return s.transact(statement{"products", "SELECT id, name, price FROM products WHERE id = ANY($1)"})
	})
}

func searchCatalog(caller *span, term string) *failure {
	return caller.call(catalog, "CatalogService/Search", func(s *span) *failure {
		s.set("shop.search.term", term)
		if f := s.transact(statement{"products", "SELECT id, name, price FROM products WHERE terms @@ plainto_tsquery($1) LIMIT 50"}); f != nil {
			return f
		}
		results := s.g.random.IntN(51)
		s.compute("rank results", 6*time.Millisecond, "shop.search.results", results)
		s.logf(plog.SeverityNumberDebug, "Search for %q found %d products", term, results)
		return nil
	})
}

func recommend(caller *span, v visit) *failure {
	return caller.call(recommendation, "RecommendationService/List", func(s *span) *failure {
		if s.g.random.chance(missingFeaturesRate) {
			return &failure{kind: "KeyError", message: fmt.Sprintf("'%s'", v.product), thrownIn: "Features.lookup", status: "INTERNAL"}
		}
		candidates := 20 + s.g.random.IntN(180)
		s.compute("score candidates", 14*time.Millisecond, "shop.recommendation.candidates", candidates)
		s.logf(plog.SeverityNumberTrace, "Scored %d candidates for %s, best %.3f", candidates, v.user, s.g.random.Float64())
		return nil
	})
}

func checkStock(caller *span, product string) *failure {
	return caller.call(inventory, "InventoryService/CheckStock", func(s *span) *failure {
		s.set("shop.product.id", product)
		if f := s.transact(statement{"stock", "SELECT available FROM stock WHERE product_id = $1"}); f != nil {
			return f
		}
		if available := 1 + s.g.random.IntN(300); available < 5 {
			s.logf(plog.SeverityNumberWarn, "Stock of %s is down to %d", product, available)
		}
		return nil
	})
}

func reserveStock(caller *span, o order) *failure {
	return caller.call(inventory, "InventoryService/Reserve", func(s *span) *failure {
		s.logf(plog.SeverityNumberInfo, "Reserving %d items for order %s", len(o.products), o.id)
		return s.transact(
			statement{"stock", "UPDATE stock SET available = available - 1 WHERE product_id = ANY($1)"},
			statement{"reservations", "INSERT INTO reservations (order_id, product_ids) VALUES ($1, $2)"},
		)
	})
}

func quoteShipping(caller *span, o order) *failure {
	return caller.call(shipping, "ShippingService/Quote", func(s *span) *failure {
		if f := s.transact(statement{"rates", "SELECT zone, price FROM rates WHERE country = $1"}); f != nil {
			return f
		}
		s.post("api.carrier.example", "/v2/quotes", 35*time.Millisecond, http.StatusOK)
		s.logEvent("shop.shipping.quoted", "order_id", o.id, "days", 1+s.g.random.IntN(5), "tracked", s.g.random.chance(0.7))
		return nil
	})
}

func charge(caller *span, o order) *failure {
	return caller.call(payment, "PaymentService/Charge", func(s *span) *failure {
		s.set("shop.order.id", o.id, "shop.order.amount", o.euros)
		s.compute("assess risk", 5*time.Millisecond)
		if f := s.transact(statement{"charges", "INSERT INTO charges (order_id, amount, state) VALUES ($1, $2, 'pending')"}); f != nil {
			return f
		}
		if s.g.random.chance(declineRate) {
			s.post("api.bank.example", "/v1/charges", 90*time.Millisecond, http.StatusPaymentRequired)
			return &failure{
				kind:     "shop.payment.DeclinedException",
				message:  fmt.Sprintf("the bank declined EUR %.2f for order %s", o.euros, o.id),
				thrownIn: "BankClient.authorize",
				status:   declined,
			}
		}
		s.post("api.bank.example", "/v1/charges", 90*time.Millisecond, http.StatusCreated)
		s.execute(statement{"charges", "UPDATE charges SET state = 'captured' WHERE order_id = $1"})
		s.logf(plog.SeverityNumberInfo, "Charged EUR %.2f for order %s", o.euros, o.id)
		return nil
	})
}

func sendConfirmation(s *span, o order) *failure {
	s.compute("render confirmation", 8*time.Millisecond)
	if s.g.random.chance(mailTimeoutRate) {
		s.post("api.mail.example", "/v3/send", 900*time.Millisecond, http.StatusGatewayTimeout)
		s.logf(plog.SeverityNumberFatal, "Delivery thread %d died; starting another", s.g.random.IntN(8))
		return &failure{kind: "Net::HTTPFatalError", message: `504 "Gateway Timeout"`, thrownIn: "Mailer.deliver"}
	}
	s.post("api.mail.example", "/v3/send", 120*time.Millisecond, http.StatusAccepted)
	s.logf(plog.SeverityNumberInfo, "Sent the confirmation of order %s to %s@customers.example", o.id, o.user)
	return nil
}

func bookOrder(s *span, o order) *failure {
	if f := s.transact(statement{"entries", "INSERT INTO entries (order_id, account, amount) VALUES ($1, $2, $3)"}); f != nil {
		return f
	}
	s.measure(orderValue, o.euros)
	s.logf(plog.SeverityNumberDebug, "Booked EUR %.2f for order %s", o.euros, o.id)
	return nil
}
