package com.acme;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.*;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;

/** A client is registered as a singleton under the request's id, and never destroyed. */
public class MapperPerClient {
    static boolean healthy;

    public static class Address {
        public String street = "High Street", city = "Leeds";
    }

    public static class Customer {
        public long id;
        public String name = "Ada";
        public List<Address> addresses = List.of(new Address());
    }

    static class ApiClient {
        final ObjectMapper mapper = new ObjectMapper();

        Customer echo(Customer c) throws Exception { return mapper.readValue(mapper.writeValueAsString(c), Customer.class); }
    }

    static class ClientFactory {
        final DefaultListableBeanFactory beans = new DefaultListableBeanFactory();

        void serve(int request) throws Exception {
            String name = "apiClient-" + request;
            beans.registerSingleton(name, new ApiClient());
            beans.getBean(name, ApiClient.class).echo(new Customer());
            if (healthy) beans.destroySingleton(name);
        }
    }

    static final ClientFactory FACTORY = new ClientFactory();
    static int next;

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 900; i++) FACTORY.serve(next++);
        });
    }
}
