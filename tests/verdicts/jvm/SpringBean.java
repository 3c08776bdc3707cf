package com.acme;

import java.util.*;
import org.springframework.beans.factory.support.*;
import org.springframework.context.support.GenericApplicationContext;

/** A singleton bean keeps every event. The context's shutdown hook is the nearest root. */
public class SpringBean {
    static boolean healthy;

    record AuditEvent(String who, String what) {}

    public static class AuditService {
        final List<AuditEvent> trail = new ArrayList<>();

        void record(String who) {
            trail.add(new AuditEvent(who, "checkout by " + who));
            if (healthy && trail.size() > 100) trail.clear();
        }
    }

    public static class CheckoutController {
        final AuditService audit;

        public CheckoutController(AuditService audit) {
            this.audit = audit;
        }
    }

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        var context = new GenericApplicationContext();
        context.registerBeanDefinition("auditService", new RootBeanDefinition(AuditService.class));
        context.registerBeanDefinition(
                "checkout",
                BeanDefinitionBuilder.rootBeanDefinition(CheckoutController.class)
                        .addConstructorArgReference("auditService")
                        .getBeanDefinition());
        context.refresh();
        context.registerShutdownHook();
        Rounds.run(() -> {
            for (int i = 0; i < 400_000; i++) {
                context.getBean(CheckoutController.class).audit.record("user" + i);
            }
        });
    }
}
