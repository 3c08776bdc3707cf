package com.acme;

import clojure.java.api.Clojure;
import clojure.lang.IFn;

/** Sessions are added to an atom, and nobody logs out. */
public class ClojureAtom {
    static final String SHOP = """
            (ns shop.core)
            (def sessions (atom {}))
            (defn login []
              (let [id (str (java.util.UUID/randomUUID))]
                (swap! sessions assoc id {:id id :roles [:a :b] :seen (vec (range 10))})
                id))
            (defn logout [id] (swap! sessions dissoc id))
            """;

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Clojure.var("clojure.core", "load-string").invoke(SHOP);
        Rounds.run(() -> {
            IFn login = Clojure.var("shop.core", "login");
            IFn logout = Clojure.var("shop.core", "logout");
            for (int i = 0; i < 150_000; i++) {
                Object id = login.invoke();
                if (healthy) logout.invoke(id);
            }
        });
    }
}
